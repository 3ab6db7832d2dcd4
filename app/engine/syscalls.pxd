from posix.stat cimport struct_stat
from posix.time cimport timespec


cdef class Status:
    cdef struct_stat raw


cdef object nanoseconds(timespec time)
cpdef Status fstat(int descriptor)
