"""Detection, policy, alerts, actions and reports."""
