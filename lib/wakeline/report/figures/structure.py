def plan(run):
    return {}
