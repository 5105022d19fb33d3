"""Starting, finding and stopping runs: what several verbs share."""
