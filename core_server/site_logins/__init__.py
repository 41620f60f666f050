"""The logins with which a target's site is harvested. They are kept apart from profiles, and encrypted."""
