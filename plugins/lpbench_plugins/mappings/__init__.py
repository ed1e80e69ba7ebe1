"""The bundled mappings."""
