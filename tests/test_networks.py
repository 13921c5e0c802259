from copy import deepcopy

import torch

from unleak.networks import AdamW, mlp


def test_adamw_takes_the_steps_of_torchs_own():
    torch.manual_seed(0)
    ours = torch.nn.ModuleList([mlp([3, 5, 1]), mlp([2, 2])])
    theirs = deepcopy(ours)
    our_optimizer = AdamW(ours.parameters(), weight_decay=0.1)
    their_optimizer = torch.optim.AdamW(theirs.parameters(), 0.05, weight_decay=0.1)
    for x in torch.randn(20, 8, 3):
        # The second network gets no gradient, like a transformer's unused pooler.
        ours[0](x).square().mean().backward()
        our_optimizer.step(0.05)
        their_optimizer.zero_grad()
        theirs[0](x).square().mean().backward()
        their_optimizer.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())
