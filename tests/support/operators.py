"""A spread of torch's operators, all of which are right, as a script for the referee."""

# Of `x`, a 64 by 256 matrix of normal draws, `image`, `square` and `index`.
EVERY_DTYPE = """
    x.exp(); x.expm1(); x.abs().log(); x.abs().log1p(); x.abs().sqrt(); x.abs().rsqrt(); x.reciprocal()
    (x * 50).sin(); x.cos(); x.tan(); x.tanh(); x.sinh(); x.atan(); x.asinh(); x.erf(); x.erfc()
    x.tanh().mul(0.9).erfinv(); x.sigmoid(); x.sigmoid().logit(0.01); x.abs().add(0.1).lgamma()
    x.abs().add(0.1).digamma(); x.abs() ** 2.5; x**3; 2**x; x.sinc(); x.atan2(x.flip(0)); x.hypot(x.flip(0))
    x.logaddexp(x.flip(0)); x.lerp(x.flip(0), 0.3); x.addcmul(x, x.flip(0), value=0.7); x / 3; x + 0.1
    x.sub(x.flip(0), alpha=0.3); x.clamp(-0.1, 0.7); x.round(); x.frac(); F.gelu(x * 3)
    F.gelu(x * 3, approximate="tanh"); F.silu(x * 3); F.mish(x * 3); F.elu(x); F.selu(x); F.softplus(x * 5)
    F.logsigmoid(x * 5); F.hardswish(x * 3); F.hardsigmoid(x * 3); F.leaky_relu(x); F.glu(x); F.softsign(x); x.sum()
    x.sum(0); x.abs().mean(1); x.var(1); (x + 100).std(0); x.norm(); x.norm(dim=1); x.logsumexp(1); x.amax(1)
    x.cumsum(1); x.mul(0.01).add(1).cumprod(1); x.mul(0.01).add(1).prod(1); x.sort().values; x.topk(5).values
    (x * 8).softmax(1); x.softmax(0); (x * 8).log_softmax(1); F.normalize(x); F.cosine_similarity(x, x.flip(0))
    F.cross_entropy(x, index); F.mse_loss(x, x.flip(0)); F.binary_cross_entropy_with_logits(x, x.detach().sigmoid())
    F.smooth_l1_loss(x, x.flip(0)); F.layer_norm(x, (256,), x[0], x[1]); F.layer_norm(x + 20, (256,))
    F.batch_norm(image, None, None, x[0, :16], x[1, :16], True); F.group_norm(image, 4); F.instance_norm(image)
    x @ x.T; x.T @ x; x @ x[0]; x[0] @ x[1]; F.linear(x, x, x[:, 0]); x.view(4, 16, 256) @ x.view(4, 256, 16)
    F.conv2d(image, x[:, :144].reshape(64, 16, 3, 3), x[:, 0])
    F.conv2d(image, x[:16, :9].reshape(16, 1, 3, 3), groups=16)
    F.conv_transpose2d(image, x[:16, :72].reshape(16, 8, 3, 3), stride=2)
    F.conv1d(image[0], x[:8, :80].reshape(8, 16, 5)); F.avg_pool2d(image, 3); F.max_pool2d(image, 3, 2)
    F.adaptive_avg_pool2d(image, 1); F.adaptive_avg_pool2d(image, 5)
    F.interpolate(image, scale_factor=1.7, mode="bilinear"); F.interpolate(image, scale_factor=2, mode="bicubic")
    F.pad(image, (2, 2, 2, 2), "reflect"); F.embedding(index, x); x[index]; x.index_add(0, index, x)
    x.gather(0, index[None]); F.scaled_dot_product_attention(image, image.flip(0), image, is_causal=True)
    x * torch.linspace(-3, 5, 256, dtype=x.dtype, device=x.device); x * torch.arange(-3, 22.55, 0.1, device=x.device)
"""
SINGLE_ONLY = """
    torch.fft.fft(x).abs(); torch.fft.rfft2(x + 5).real; torch.linalg.inv(square); torch.linalg.solve(square, x)
    torch.linalg.cholesky(square @ square.T); torch.linalg.qr(square).R
    square.slogdet()[1]; torch.cdist(x, x.flip(1))
    F.grid_sample(image, image[..., :2].tanh(), align_corners=False); x.logcumsumexp(1); x.quantile(0.3, 1); x.i0()
"""
# cuSOLVER's iterations stop short of full precision.
CPU_ONLY = "torch.linalg.svdvals(square); torch.linalg.eigvalsh(square + square.T)"
_SCRIPT = """
for expression in {expressions}:
    shapes = [(64, 256), (4, 16, 16, 16), (64, 64)]
    x, image, square = (torch.randn(shape).to("{device}", torch.{dtype}) for shape in shapes)
    square, index = square + 16 * torch.eye(64).to(x), torch.randint(64, (64,)).to("{device}")
    for leaf in (x, image, square):
        leaf.requires_grad_()
    y = eval(expression)
    y.backward(torch.randn_like(y))
assert torch.equal(x.exp().double(), x.double().exp())
"""


def expressions(dtype, device):
    text = EVERY_DTYPE + (SINGLE_ONLY + CPU_ONLY * (device == "cpu")) * (dtype == "float32")
    return [part.strip() for line in text.strip().splitlines() for part in line.split(";") if part.strip()]


def survey(dtype, device="cpu", chosen=None):
    """Runs each forward and backward, and ends with a difference for the referee to look into."""
    return _SCRIPT.format(expressions=chosen or expressions(dtype, device), dtype=dtype, device=device)
