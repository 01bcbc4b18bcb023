# graft_extract_notice(HEADER FILE) writes the licence notice at the top of a library's header to FILE.
# The licences of xxHash, protobuf-c and Jansson ask that binaries which hold their code come with it.
function(graft_extract_notice header file)
  file(READ ${header} text LIMIT 8192)
  string(FIND "${text}" "*/" end)
  string(SUBSTRING "${text}" 0 ${end} notice)
  file(WRITE ${file} "${notice}*/\n")
endfunction()
