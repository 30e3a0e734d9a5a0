def accumulated_step(optimizer, loss_fn, pieces):
    count, total = sum(len(inputs) for inputs, _ in pieces), 0.0
    optimizer.zero_grad()
    for inputs, targets in pieces:
        loss = loss_fn(inputs, targets) * (len(inputs) / count)
        loss.backward()
        total += loss.item()
    optimizer.step()
    return total
