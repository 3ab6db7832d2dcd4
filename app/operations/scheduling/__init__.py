"""What happens unasked: the scheduler, each plan's status, and notifications.

The scheduler and the notifier each have a thread, and run only in the desktop application.
"""
