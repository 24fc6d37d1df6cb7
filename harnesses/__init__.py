"""What is known of each agent. No code outside this folder names a vendor."""
