"""The fitted models that ship with bodyseg; `bodyseg fit` makes every one."""
