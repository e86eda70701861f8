"""Groups of rows compared at like load: crews, coals, hours, mill patterns and ramps."""
