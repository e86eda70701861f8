"""Work that runs beside the window, so that the window never stalls."""
