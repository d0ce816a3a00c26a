// Painting the map: a grid and a dot for each item. It has no tiles.

const MOST_ROUND_DOTS = 5000; // past so many they are too small to look square
const GRID_PIXELS = 70;

function degreesText(value, negative, positive) {
  const size = Number(Math.abs(value).toFixed(8));
  if (size % 180 === 0) return `${size}°`;
  return `${size}°${value < 0 ? negative : positive}`;
}

function paintGrid(pen, view) {
  const { width, height } = view;
  const linesAround = (middle, pixels, scale, mostDegrees) => {
    const half = Math.min(pixels / 2 / scale, isGlobe ? mostDegrees : Infinity);
    return roundNumbers(middle - half, middle + half, GRID_PIXELS / scale);
  };
  pen.font = chartFont();
  for (const value of linesAround(view.x, width, view.scaleX, 179.9)) {
    const x = view.pixelX(value);
    pen.fillStyle = AXIS_STYLE.grid.stroke;
    pen.fillRect(x, 0, 1, height);
    pen.fillStyle = AXIS_STYLE.stroke;
    pen.fillText(isGlobe ? degreesText(wrapped(value), "W", "E") : exact(value), x + 3, height - 4);
  }
  for (const value of linesAround(view.y, height, view.scaleY, 180)) {
    const y = view.pixelY(value);
    if ((isGlobe && Math.abs(value) > 90) || y > height - 16) continue;
    pen.fillStyle = AXIS_STYLE.grid.stroke;
    pen.fillRect(0, y, width, 1);
    pen.fillStyle = AXIS_STYLE.stroke;
    pen.fillText(isGlobe ? degreesText(value, "S", "N") : exact(value), 3, y - 3);
  }
}

function groupColour(cut, group) {
  if (!cut.isCluster(group) || cut.size(group) === 1) return OTHER.colour;
  return CATEGORIES[cut.rowOf[group] % CATEGORIES.length].colour;
}

/** Paint the items in view. The open cluster is outlined; of another group, only one item. */
function paintItems(pen, view, items) {
  const { cut, group, members, selected } = state;
  const dotsOf = new Map([OTHER, ...CATEGORIES].map(({ colour }) => [colour, []])); // x, y, x, ...
  const outlined = [];
  let nDots = 0;
  for (const item of items) {
    if (!view.shows(item)) continue;
    const own = cut.groupOf[item];
    const isOutlined = members.isCluster ? own === group : item === selected;
    const dots = isOutlined ? outlined : dotsOf.get(groupColour(cut, own));
    dots.push(view.pixelX(mapX[item]), view.pixelY(mapY[item]));
    nDots++;
  }

  const paint = (colour, dots, radius) => {
    pen.fillStyle = colour;
    for (let at = 0; at < dots.length; at += 2) {
      if (nDots > MOST_ROUND_DOTS) {
        pen.fillRect(dots[at] - radius, dots[at + 1] - radius, 2 * radius, 2 * radius);
      } else {
        pen.beginPath();
        pen.arc(dots[at], dots[at + 1], radius, 0, 2 * Math.PI);
        pen.fill();
      }
    }
  };
  const radius = clamp(120 / Math.sqrt(nDots), 0.8, 4.5);
  for (const [colour, dots] of dotsOf) paint(colour, dots, radius);
  paint(INK, outlined, radius + 1.3);
  paint(groupColour(cut, group), outlined, radius);

  pen.strokeStyle = BRANCH.open;
  pen.lineWidth = 2;
  pen.beginPath();
  pen.arc(view.pixelX(mapX[selected]), view.pixelY(mapY[selected]), radius + 7, 0, 2 * Math.PI);
  pen.stroke();
}
