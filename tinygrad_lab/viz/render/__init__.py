"""From a trace to HTML, SVG, PNG and DOT. This package is internal."""
