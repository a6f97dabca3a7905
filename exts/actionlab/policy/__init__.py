"""What a trained policy is: its spec, its checkpoint and the migrations. Nothing here needs a simulator."""
