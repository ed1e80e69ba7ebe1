"""The bundled schedules."""
