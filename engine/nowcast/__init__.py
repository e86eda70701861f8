"""The NOx that enters the SCR now, which its analyser shows only minutes later."""
