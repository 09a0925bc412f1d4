"""Sphinx's settings. Build the manual with `sphinx-build -W docs build/manual`."""

from scoresweep import __version__

project, release = "scoresweep", __version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme, html_title, html_show_copyright = "furo", "scoresweep", False
myst_heading_anchors = 3

default_role = "code"
add_module_names = False
autodoc_default_options = {"members": True}
autodoc_member_order = "bysource"
# The docstrings give each parameter's type in plain words.
autodoc_typehints = "none"
# As a list like Parameters, in which several names can share an entry.
napoleon_custom_sections = [("Attributes", "params_style")]
napoleon_use_param = napoleon_use_rtype = False
