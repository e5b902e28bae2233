"""The web viewer: `rti-viewer.js`, a local server for it, and self-contained pages."""
