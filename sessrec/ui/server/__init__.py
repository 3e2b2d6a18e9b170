"""Starting the server, and deciding who may reach it and change the workspace."""
