"""How closely a file matches photos."""
