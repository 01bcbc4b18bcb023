# Usage: cmake -Dinput=FILE -Doutput=FILE -P embed.cmake
# Writes a text file as the items of a terminated char array. MSVC limits the length of a string literal.
if(input MATCHES "\\.rules$") # Their comments and indentation would add a hundredth to the library.
  file(READ "${input}" text)
  string(REGEX REPLACE "\n *(#[^\n]*)?" "\n" text "${text}")
  # So would the spaces of the largest sets. The others keep theirs, for the messages that quote a condition.
  string(REGEX MATCHALL "\"[^\"]*\"" strings "${text}")
  if(input MATCHES "(simplify|lower)\\.rules$" AND NOT strings MATCHES " ")
    string(REGEX REPLACE " ?([,;{}]|=>) ?" "\\1" text "${text}")
    string(REPLACE " = " "=" text "${text}")
  endif()
  string(HEX "${text}" bytes)
else()
  file(READ "${input}" bytes HEX)
endif()
string(REGEX REPLACE "(..)" "'\\\\x\\1'," items "${bytes}")
string(REPLACE "'\\x0a'," "'\\x0a',\n" items "${items}")
file(WRITE "${output}" "${items}0\n")
