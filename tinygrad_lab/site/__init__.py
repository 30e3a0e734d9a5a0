"""The course as a static JupyterLite site, behind `tinygrad-lab site`.

    _runtime   Python and its packages for a browser, fetched once
    _wheel     this package as a wheel, made from the installed files
    _course    the notebooks, and the checker's files
    _colab     the same notebooks for Colab, and the links to them
    _front     the front page
    _lite      JupyterLite, and its settings
    _folder    putting the result in place, and harming nothing else

`page/` holds what runs in the browser.
"""

from ._build import Built, build

__all__ = ["Built", "build"]
