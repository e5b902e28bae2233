"""The zonal model pack (spec/zonal-pack.md)."""
