# The Java binding.
