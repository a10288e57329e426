"""Names the cause of a difference, by undoing the usual slips until the outputs agree."""
