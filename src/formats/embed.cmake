# Usage: cmake -Dinput=FILE -Doutput=FILE -P embed.cmake
# Writes a text file as the items of a terminated char array. MSVC limits the length of a string literal.
file(READ "${input}" bytes HEX)
string(REGEX REPLACE "(..)" "'\\\\x\\1'," items "${bytes}")
string(REPLACE "'\\x0a'," "'\\x0a',\n" items "${items}")
file(WRITE "${output}" "${items}0\n")
