def headlines(run):
    return []
