"""The core: everything curatorial, as service functions over one SQL database."""
