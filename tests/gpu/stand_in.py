"""An accelerator for machines without one. Importing this registers it with torch, which can't be undone.

The CPU's kernels do its work, but it follows CUDA's rules: it refuses what CUDA refuses, and notes where CUDA would
make the host wait. It also notes each use of float64, which MPS lacks.
"""

import sys
import threading
from types import SimpleNamespace

import torch
from torch.utils import backend_registration

NAME = "standin"
aten = torch.ops.aten

notes = SimpleNamespace(waits=[], float64=[], operations=0, kernels=0)
"""The lists hold places in the code. `kernels` counts the operations that are neither views nor allocations."""
limits = SimpleNamespace(missing=(), largest_tensor=2**40, free_memory=2**30)
"""For tests to lower: the operators that it has no kernel for, and its memory in bytes."""

_errors_in_backward = []
_COPIES = {aten.copy_, aten._to_copy}
_INDEXING = {aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}
_WITHOUT_KERNEL = {aten.empty, aten.empty_strided, aten.empty_like, aten.new_empty, aten._unsafe_view}
_READ_BACK = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}
# From the documentation of torch.use_deterministic_algorithms.
_NOT_DETERMINISTIC = {
    *(aten.grid_sampler_2d_backward, aten._adaptive_avg_pool2d_backward, aten.adaptive_max_pool2d_backward),
    *(aten.upsample_bilinear2d_backward, aten.upsample_bicubic2d_backward, aten.reflection_pad2d_backward),
    *(aten._upsample_bilinear2d_aa_backward, aten._upsample_bicubic2d_aa_backward),
    *(aten.nll_loss2d_forward, aten.median, aten.histc, aten.put_),
}


class _Backend(backend_registration._DummyBackendModule):
    """What `torch.cuda` is to CUDA. As there, each thread starts without a device of its own choice."""

    thread = threading.local()

    def device_count(self):
        return 2

    def current_device(self):
        return getattr(self.thread, "index", -1)

    def exchange_device(self, index):
        before, self.thread.index = self.current_device(), index
        return before

    def get_device_name(self, device):
        return "Stand-in"

    def mem_get_info(self, device):
        return limits.free_memory, limits.free_memory

    def get_amp_supported_dtype(self):
        return [torch.float16, torch.bfloat16]

    def is_bf16_supported(self, including_emulation=True):
        return True

    def _nothing(self, *arguments):
        """It draws from the CPU's generator, and caches no memory."""

    get_rng_state = set_rng_state = manual_seed = empty_cache = _nothing


def _place():
    """The innermost caller outside torch and this file."""
    frame = sys._getframe(1)
    while frame.f_globals["__name__"].startswith(("torch.", __name__)):
        frame = frame.f_back
    return SimpleNamespace(filename=frame.f_code.co_filename, lineno=frame.f_lineno, thread=threading.current_thread())


def _note_wait():
    notes.waits.append(_place())


def _fail(error):
    """Within a backward pass, only at its end: on such a backend, an exception there aborts the process."""
    if torch._C._current_graph_task_id() < 0:
        raise error
    _errors_in_backward.append(error)


def _run_backward(*arguments, real=torch.autograd._engine_run_backward, **options):
    _errors_in_backward.clear()
    gradients = real(*arguments, **options)
    if _errors_in_backward:
        raise _errors_in_backward[0]
    return gradients


class DeviceTensor(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, values, device):
        layout = {"strides": values.stride(), "storage_offset": values.storage_offset()}
        tensor = cls._make_wrapper_subclass(cls, values.shape, dtype=values.dtype, device=device, **layout)
        # Assigning to `.data` replaces a tensor's storage, but none of its attributes.
        tensor.untyped_storage().memory = values.untyped_storage()
        return tensor

    def values_on_host(self):
        memory = self.untyped_storage().memory
        return torch.empty(0, dtype=self.dtype).set_(memory, self.storage_offset(), self.shape, self.stride())

    def tolist(self):
        return self.cpu().tolist()

    def __repr__(self):
        return f"{self.values_on_host()} on {self.device}"

    def __format__(self, spec):
        return format(self.cpu(), spec)

    def __deepcopy__(self, memo):
        twin = self.detach().clone().requires_grad_(self.requires_grad)
        vars(twin).update(vars(self))
        return twin

    @classmethod
    def __torch_dispatch__(cls, operator, types, args=(), kwargs=None):
        return _execute(operator, *args, **kwargs or {})


def _each(change, value):
    return [_each(change, one) for one in value] if type(value) in (list, tuple) else change(value)


def _check_kernel(operator):
    if operator.overloadpacket in limits.missing:
        _fail(NotImplementedError(f"The operator '{operator.name()}' is not currently implemented for this device."))
    if operator.overloadpacket in _NOT_DETERMINISTIC and torch.are_deterministic_algorithms_enabled():
        _fail(RuntimeError(f"{operator.__name__} does not have a deterministic implementation"))


def _check_devices(operator, args, kwargs, given):
    """Host tensors may only be copied, be indices, or be single numbers that are read."""
    kind, on_host = operator.overloadpacket, [one for one in given if not isinstance(one, DeviceTensor)]
    if kind in _COPIES:
        source = args[kind is aten.copy_]
        comes_down = isinstance(source, DeviceTensor) and (on_host or kwargs.get("device", source.device).type == "cpu")
        is_queued = kwargs.get("non_blocking", args[-1] is True) and hasattr(source.untyped_storage(), "is_locked")
        if comes_down or (on_host and not is_queued):
            _note_wait()
        return
    if kind in _INDEXING and isinstance(args[0], DeviceTensor):
        indices = [one for one in args[1] if one is not None]
        if any(one.is_cpu or one.dtype == torch.bool for one in indices):
            _note_wait()
        on_host = [one for one in on_host if all(one is not index for index in indices)]
    elif not _READ_BACK.isdisjoint(operator.tags) and kwargs.get("output_size") is None:
        _note_wait()
    if any(one.ndim or (operator._schema.is_mutable and one is args[0]) for one in on_host):
        _fail(RuntimeError(f"Expected all tensors to be on the same device, but {operator} got {NAME} and cpu."))
    if kwargs.get("generator") is not None:
        _fail(RuntimeError(f"Expected a '{NAME}' device type for generator, but {operator} got 'cpu'."))


def _execute(operator, *args, **kwargs):
    given, originals = [], {}

    def unwrap(value):
        if not isinstance(value, torch.Tensor):
            return torch.device("cpu") if isinstance(value, torch.device) else value
        given.append(value)
        plain = value.values_on_host() if isinstance(value, DeviceTensor) else value
        originals[id(plain)] = value
        return plain

    def wrap(value):
        if not isinstance(value, torch.Tensor):
            return value
        if (original := originals.get(id(value))) is not None and operator._schema.is_mutable:
            if isinstance(original, DeviceTensor) and (value.shape, value.stride()) != (
                original.shape,
                original.stride(),
            ):
                original.data = DeviceTensor(value, device)
            return original
        if device.type == "cpu":
            return value
        if value.untyped_storage().nbytes() > limits.largest_tensor:
            _fail(torch.OutOfMemoryError(f"{NAME} out of memory. Tried to allocate {value.nbytes} bytes."))
        if value.dtype in (torch.float64, torch.complex128):
            notes.float64.append(_place())
        return DeviceTensor(value.resolve_conj().resolve_neg(), device)

    notes.operations += 1
    notes.kernels += not (operator.is_view or operator.overloadpacket in _WITHOUT_KERNEL)
    plain_args, plain_kwargs = _each(unwrap, args), {name: _each(unwrap, value) for name, value in kwargs.items()}
    _check_kernel(operator)
    _check_devices(operator, args, kwargs, given)
    device = kwargs.get("device") or next(one.device for one in given if isinstance(one, DeviceTensor))
    if device.type == NAME and device.index is None:
        device = torch.device(NAME, max(backend.current_device(), 0))
    result = operator(*plain_args, **plain_kwargs)
    return tuple(_each(wrap, result)) if isinstance(result, tuple) else _each(wrap, result)


def _pin_memory(tensor):
    if backend.current_device() < 0:
        raise RuntimeError("This thread has chosen no device, so on every rank it would take memory on the first GPU.")
    pinned = tensor.clone()
    pinned.untyped_storage().is_locked = True
    return pinned


def _in_half_precision(operator):
    def kernel(*args):
        dtype = torch.get_autocast_dtype(NAME)
        with torch.autocast(NAME, enabled=False):
            return operator(*(one.to(dtype) if isinstance(one, torch.Tensor) else one for one in args))

    return kernel


backend = _Backend()
backend_registration._setup_privateuseone_for_python_backend(NAME, backend)
_kernels, _fallbacks = torch.library.Library("aten", "IMPL"), torch.library.Library("_", "IMPL")
# These take no tensor that is on the device already, or are called past `__torch_dispatch__`.
for _factory in (aten.empty.memory_format, aten.empty_strided.default):
    _kernels.impl(_factory, lambda *args, factory=_factory, **kwargs: _execute(factory, *args, **kwargs), "PrivateUse1")
_kernels.impl("_copy_from", lambda source, to, queued=False: _execute(aten.copy_.default, to, source), "PrivateUse1")
_fallbacks.fallback(torch.library.fallthrough_kernel, "AutocastPrivateUse1")
for _product in (aten.conv2d.default, aten.linear.default):
    _kernels.impl(_product, _in_half_precision(_product), "AutocastPrivateUse1")
# A backend that is written in Python has no hooks for these.
torch.Tensor.pin_memory = _pin_memory
torch._C._accelerator_exchangeDevice = torch._C._accelerator_maybeExchangeDevice = backend.exchange_device
torch._C._accelerator_synchronizeDevice = lambda index: _note_wait()
torch.autograd._engine_run_backward = _run_backward
# So that a wait in a backward pass has its caller on the stack.
torch.autograd.set_multithreading_enabled(False)
