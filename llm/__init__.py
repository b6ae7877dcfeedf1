"""Getting a reply. Start from `client`, and from `types` for what goes in and comes out.

One call        purchase, routes, endpoint, transports, completion, faults, retries
Paying once     journal, ledger, orders, segments
Quota           limiter, learned_rate, waiting
Money           budget, prices
Local models    local, local_*, gguf_convert
Other systems   systems, system_*
Shared          checks, credentials, encoding, halt, loop
"""
