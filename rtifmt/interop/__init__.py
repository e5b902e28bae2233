"""Other formats: ordinary pictures, animations, and older kinds of RTI."""
