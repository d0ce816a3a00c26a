// Where the nodes of a tree go. A tree is as `breadthFirst` gives it, so parents come first.

const LAYOUT_WORK = 1.5e6; // visits to pairs of nodes, which keeps a layout within a few frames

/**
 * Lay a tree out so that distances on the page follow distances along its links. Each node's link
 * has a `weakness` from 0 to 1, and a weaker one is drawn longer.
 */
function layOut({ items, parents }, weakness) {
  const size = items.length;
  const leaves = new Float64Array(size);
  const degree = new Float64Array(size);
  for (let node = size - 1; node > 0; node--) {
    leaves[node] ||= 1;
    leaves[parents[node]] += leaves[node];
    degree[node]++;
    degree[parents[node]]++;
  }
  const weakest = Math.max(...weakness) || 1;

  // Start with a wedge for each branch, in which no links cross.
  const x = new Float64Array(size);
  const y = new Float64Array(size);
  const angle = new Float64Array(size); // where the free part of each node's wedge starts
  const apart = new Float64Array(size * size); // the length of the path between each two nodes
  for (let node = 1; node < size; node++) {
    const parent = parents[node];
    const crowding = Math.max(degree[node], degree[parent]) / 12; // a hub needs longer links
    const length = 1 + (0.6 * weakness[node]) / weakest + crowding * (degree[node] > 1 ? 1.6 : 1);
    const wedge = (2 * Math.PI * leaves[node]) / leaves[0];
    angle[node] = angle[parent];
    angle[parent] += wedge;
    x[node] = x[parent] + length * Math.cos(angle[node] + wedge / 2);
    y[node] = y[parent] + length * Math.sin(angle[node] + wedge / 2);
    for (let other = 0; other < node; other++) {
      const path = apart[parent * size + other] + length;
      apart[node * size + other] = path;
      apart[other * size + node] = path;
    }
  }
  for (let round = Math.min(LAYOUT_WORK / size ** 2, 150); size > 2 && round > 0; round--) {
    relax(x, y, apart);
  }
  const lengthOf = (node) => apart[node * size + parents[node]];
  return turnedLengthwise(fannedOut(x, y, parents, lengthOf));
}

/** Even out the angles around each node, so that no link seems to pass through a sibling. */
function fannedOut(x, y, parents, length) {
  const TURN = 2 * Math.PI;
  const newX = new Float64Array(x.length);
  const newY = new Float64Array(x.length);
  const rotation = new Float64Array(x.length); // by which each node's whole branch has turned
  const bearing = (from, to) => Math.atan2(y[to] - y[from], x[to] - x[from]);
  const children = parents.map(() => []);
  parents.forEach((parent, node) => children[parent]?.push(node));
  children.forEach((own, node) => {
    const zero = bearing(node, node ? parents[node] : (own[0] ?? 0));
    const angle = (child) => (bearing(node, child) - zero + 2 * TURN) % TURN;
    const taken = node ? 1 : 0; // by the link to the parent
    const degree = own.length + taken;
    const evenness = clamp((degree - 3) / 6, 0, 0.85);
    own.sort((a, b) => angle(a) - angle(b));
    own.forEach((child, place) => {
      rotation[child] =
        rotation[node] + evenness * (((place + taken) * TURN) / degree - angle(child));
      const direction = bearing(node, child) + rotation[child];
      newX[child] = newX[node] + length(child) * Math.cos(direction);
      newY[child] = newY[node] + length(child) * Math.sin(direction);
    });
  });
  return { x: newX, y: newY };
}

/** Move each node to where the others would have it: one round of stress majorization. */
function relax(x, y, apart) {
  const size = x.length;
  for (let node = 0; node < size; node++) {
    let sumX = 0;
    let sumY = 0;
    let total = 0;
    for (let other = 0; other < size; other++) {
      if (other === node) continue;
      const wanted = apart[node * size + other];
      const dx = x[node] - x[other];
      const dy = y[node] - y[other];
      const stretch = wanted / (Math.sqrt(dx * dx + dy * dy) || 1);
      const weight = 1 / (wanted * wanted * wanted);
      sumX += weight * (x[other] + dx * stretch);
      sumY += weight * (y[other] + dy * stretch);
      total += weight;
    }
    x[node] = sumX / total;
    y[node] = sumY / total;
  }
}

/** Give coordinates along and across the points' longest direction. */
function turnedLengthwise({ x, y }) {
  const mean = (term) => x.reduce((sum, _, node) => sum + term(node), 0) / x.length;
  const covariance = (a, b) => mean((n) => a[n] * b[n]) - mean((n) => a[n]) * mean((n) => b[n]);
  const turn = Math.atan2(2 * covariance(x, y), covariance(x, x) - covariance(y, y)) / 2;
  const cos = Math.cos(turn);
  const sin = Math.sin(turn);
  return {
    along: x.map((_, n) => x[n] * cos + y[n] * sin),
    across: x.map((_, n) => y[n] * cos - x[n] * sin),
  };
}

/** Give the item that splits a tree most evenly. */
function centreOf({ items, parents }) {
  const sizes = items.map(() => 1);
  for (let node = items.length - 1; node > 0; node--) {
    if (2 * sizes[node] > items.length) return items[node];
    sizes[parents[node]] += sizes[node];
  }
  return items[0];
}
