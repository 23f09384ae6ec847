"""Models as files and as other libraries' models. Nothing here imports a model's class."""
