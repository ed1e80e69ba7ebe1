"""What a plugin implements. Nothing here imports torch until a method needs it."""
