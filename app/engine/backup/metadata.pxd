from app.engine.syscalls cimport Status


cpdef dict describe(bytes path, Status status, descriptor, chunks=*)
