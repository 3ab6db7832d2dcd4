# cython: language_level=3, auto_pickle=False
"""Packs and reads the item of a plain file, at a tenth of what a dictionary and msgpack cost.

A plain file has at most one chunk, and no flags or attributes. Its item is always the same eleven
keys in the same order. `plain.pyi` says what each function does.
"""

from cpython.bytes cimport PyBytes_AsString, PyBytes_FromStringAndSize, PyBytes_Size
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcmp, memcpy, strlen

cdef enum:
    ID_BYTES = 32
    LONGEST_TEXT = 0xFFFF
    # The two texts of an owner, a path, and more than enough for keys, numbers and an id.
    LONGEST_ITEM = 3 * LONGEST_TEXT + 512
    NIL = 0xC0
    FALSE = 0xC2
    TRUE = 0xC3
    UINT_8 = 0xCC
    RAW_16 = 0xDA
    SHORT_RAW = 0xA0
    ARRAY = 0x90

cdef bytes OPENING = b"\x8b\xa6chunks"


cdef struct Cursor:
    unsigned char *at
    unsigned char *end
    bint failed


cdef inline void _put(Cursor *to, const char *data, Py_ssize_t size) noexcept:
    memcpy(to.at, data, size)
    to.at += size


cdef inline void _put_byte(Cursor *to, unsigned char byte) noexcept:
    to.at[0] = byte
    to.at += 1


cdef inline void _put_key(Cursor *to, const char *key) noexcept:
    _put_byte(to, SHORT_RAW | strlen(key))
    _put(to, key, strlen(key))


cdef void _put_number(Cursor *to, uint64_t number) noexcept:
    cdef int kind = 0, at
    if number < 0x80:
        _put_byte(to, number)
        return
    while kind < 3 and number >> (8 << kind):
        kind += 1
    _put_byte(to, UINT_8 + kind)
    for at in range((1 << kind) - 1, -1, -1):
        _put_byte(to, number >> 8 * at)


cdef int _put_text(Cursor *to, bytes text) except -1:
    if text is None:
        _put_byte(to, NIL)
        return 0
    cdef Py_ssize_t size = PyBytes_Size(text)
    if size > LONGEST_TEXT:
        raise ValueError("a name is too long")
    if size < 32:
        _put_byte(to, SHORT_RAW | size)
    else:
        _put_byte(to, RAW_16)
        _put_byte(to, size >> 8)
        _put_byte(to, size)
    _put(to, PyBytes_AsString(text), size)
    return 0


def pack_all(
    bytes prefix not None, names, statuses, list chunk_ids not None, list stored_sizes not None,
    owner_names,
):
    cdef unsigned char buffer[LONGEST_ITEM]
    cdef Cursor to
    cdef uint64_t size
    cdef Py_ssize_t chunk = 0
    cdef list made = []
    uid = gid = user = group = None
    for name, status in zip(names, statuses, strict=True):
        if status.st_uid != uid or status.st_gid != gid:
            uid, gid = status.st_uid, status.st_gid
            user, group = owner_names(uid, gid)
        size, to.at = status.st_size, buffer
        _put(&to, OPENING, len(OPENING))
        _put_byte(&to, ARRAY | (size > 0))
        if size:
            if len(chunk_ids[chunk]) != ID_BYTES:
                raise ValueError("not a chunk's id")
            _put_byte(&to, ARRAY | 3)
            _put_text(&to, chunk_ids[chunk])
            _put_number(&to, size)
            _put_number(&to, stored_sizes[chunk])
            chunk += 1
        _put_key(&to, "ctime")
        _put_number(&to, status.st_ctime_ns)
        _put_key(&to, "gid")
        _put_number(&to, gid)
        _put_key(&to, "group")
        _put_text(&to, group)
        _put_key(&to, "hardlink_master")
        _put_byte(&to, TRUE if status.st_nlink > 1 else FALSE)
        _put_key(&to, "mode")
        _put_number(&to, status.st_mode)
        _put_key(&to, "mtime")
        _put_number(&to, status.st_mtime_ns)
        _put_key(&to, "path")
        _put_text(&to, prefix + name)
        _put_key(&to, "size")
        _put_number(&to, size)
        _put_key(&to, "uid")
        _put_number(&to, uid)
        _put_key(&to, "user")
        _put_text(&to, user)
        made.append(PyBytes_FromStringAndSize(<char *>buffer, to.at - buffer))
    if chunk != len(chunk_ids):
        raise ValueError("a chunk belongs to no file")
    return made


cdef inline unsigned char *_take(Cursor *source, Py_ssize_t size) noexcept:
    """NULL past the end, and after any failure."""
    if source.failed or source.end - source.at < size:
        source.failed = True
        return NULL
    source.at += size
    return source.at - size


cdef inline int _take_byte(Cursor *source) noexcept:
    cdef unsigned char *found = _take(source, 1)
    return found[0] if found else -1


cdef inline void _require(Cursor *source, bint condition) noexcept:
    source.failed |= not condition


cdef inline void _expect(Cursor *source, const char *data, Py_ssize_t size) noexcept:
    cdef unsigned char *found = _take(source, size)
    _require(source, found and not memcmp(found, data, size))


cdef inline void _expect_key(Cursor *source, const char *key) noexcept:
    _require(source, _take_byte(source) == SHORT_RAW | <int>strlen(key))
    _expect(source, key, strlen(key))


cdef uint64_t _take_digits(Cursor *source, int count) noexcept:
    cdef unsigned char *digits = _take(source, count)
    cdef uint64_t number = 0
    cdef int at
    for at in range(count if digits else 0):
        number = number << 8 | digits[at]
    return number


cdef int64_t _take_number(Cursor *source) noexcept:
    cdef int first = _take_byte(source)
    if 0 <= first < 0x80:
        return first
    _require(source, UINT_8 <= first <= UINT_8 + 3)
    cdef int64_t number = _take_digits(source, 1 << (first & 3))
    _require(source, number >= 0)
    return number


cdef inline int64_t _number_of(Cursor *source, const char *key) noexcept:
    _expect_key(source, key)
    return _take_number(source)


cdef bytes _take_text(Cursor *source):
    cdef int first = _take_byte(source)
    if first == NIL:
        return None
    _require(source, first == RAW_16 or first & ~31 == SHORT_RAW)
    cdef Py_ssize_t size = _take_digits(source, 2) if first == RAW_16 else first & 31
    cdef unsigned char *text = _take(source, size)
    return PyBytes_FromStringAndSize(<char *>text, size) if text else None


cdef class File:
    cdef readonly tuple chunks
    cdef readonly int64_t mode, mtime, uid, gid
    cdef readonly bytes user, group
    cdef readonly bint has_links


cpdef File read(bytes packed):
    cdef Cursor source
    cdef File file = File.__new__(File)
    source.at, source.failed = <unsigned char *>PyBytes_AsString(packed), False
    source.end = source.at + PyBytes_Size(packed)
    _expect(&source, OPENING, len(OPENING))
    cdef int array = _take_byte(&source)
    _require(&source, array == ARRAY or array == ARRAY | 1)
    file.chunks = ()
    if array == ARRAY | 1:
        _require(&source, _take_byte(&source) == ARRAY | 3)
        chunk_id = _take_text(&source)
        _require(&source, chunk_id is not None and len(chunk_id) == ID_BYTES)
        size = _take_number(&source)
        file.chunks = ((chunk_id, size, _take_number(&source)),)
    _number_of(&source, "ctime")
    file.gid = _number_of(&source, "gid")
    _expect_key(&source, "group")
    file.group = _take_text(&source)
    _expect_key(&source, "hardlink_master")
    cdef int truth = _take_byte(&source)
    _require(&source, truth == TRUE or truth == FALSE)
    file.has_links = truth == TRUE
    file.mode = _number_of(&source, "mode")
    _require(&source, file.mode & ~0o7777 == 0o100000)
    file.mtime = _number_of(&source, "mtime")
    _expect_key(&source, "path")
    _take_text(&source)
    _number_of(&source, "size")
    file.uid = _number_of(&source, "uid")
    _expect_key(&source, "user")
    file.user = _take_text(&source)
    return None if source.failed or source.at != source.end else file


def summarise_all(packed_items, otherwise):
    cdef File file
    cdef Cursor digest
    cdef list modes = [], times = [], contents = []
    for packed in packed_items:
        file = read(packed)
        if file is not None and file.chunks:
            digest.at, digest.failed = <unsigned char *>PyBytes_AsString(file.chunks[0][0]), False
            digest.end = digest.at + ID_BYTES
            mode, time, content = file.mode, file.mtime, <int64_t>_take_digits(&digest, 8)
        else:
            mode, time, content = otherwise(packed)
        modes.append(mode)
        times.append(time)
        contents.append(content)
    return modes, times, contents
