"""From files and frames to typed columns, and from columns to a matrix."""
