"""What every layer needs, and nothing that knows about characters.

`arrays` and `expect` check arguments. `report` holds findings, and `words` helps to word them.
`jobs` runs long calls of the core, and `startup` and `threads` set the core up. `files`, `formats`,
`json_files` and `text` read and write files.
"""
