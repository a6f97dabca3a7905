"""Registers the tasks of `stock_task` without loading them, as a package's entry point should."""

import actionlab

actionlab.register("Stock-Lift", "stock_task:StockEnvCfg", "stock_task:StockAgentCfg")
actionlab.register("Stock-Lift-Hold", "stock_task:held_env_cfg", "stock_task:held_agent_cfg")
