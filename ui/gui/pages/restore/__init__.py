"""The pages under "Restore": find any version of any file, look at it, and bring it back.

Start at `page`. All parts share one `selection.BackupSelection`, the backup in view. The panes of
`browser` emit `ChosenFiles`, which `footer` describes and `restoring` restores. `dragging`
lets them be dragged out instead.
"""
