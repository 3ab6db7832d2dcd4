"""Writes an archive: one writer, fed in order by workers that read and compress."""
