"""The bundled gazes."""
