"""Commands, events, observations, rewards and terminations that suit any robot."""
