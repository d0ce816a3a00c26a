// The part of the plane, or of the globe by longitude and latitude, that the map shows.
// It is held in the data's units, so it stays the same when the map is resized or printed.

const MAP_MARGIN = 30; // pixels around what has to be seen

const mapX = data.map && unpack(data.map.x, Float64Array);
const mapY = data.map && unpack(data.map.y, Float64Array);
const isGlobe = data.map?.isGlobe;
const isPlaced = (item) => !Number.isNaN(mapX[item]);

/** Bring a longitude within 180 degrees of 0. */
const wrapped = (degrees) => degrees - 360 * Math.round(degrees / 360);

function extentOf(items, valueOf) {
  if (!items.length) return { middle: 0, span: 0 };
  let low = Infinity;
  let high = -Infinity;
  for (const item of items) {
    low = Math.min(low, valueOf(item));
    high = Math.max(high, valueOf(item));
  }
  return { middle: (low + high) / 2, span: high - low };
}

class MapView {
  /** Hold some items. On the globe, the view may lie across the date line. */
  constructor(items, leastSpan) {
    const up = extentOf(items, (item) => mapY[item]);
    let across = extentOf(items, (item) => (isGlobe ? wrapped(mapX[item]) : mapX[item]));
    if (isGlobe) {
      const overDateLine = extentOf(items, (item) => wrapped(mapX[item] - 180) + 180);
      if (overDateLine.span < Math.min(across.span, 270)) across = overDateLine;
    }
    const isOnePoint = across.span === 0 && up.span === 0;
    this.x = across.middle;
    this.y = up.middle;
    this.spanX = across.span;
    this.spanY = isOnePoint ? leastSpan : up.span;
  }

  /** Fit the view into so many pixels. Call it after each change, and before any other method. */
  fit(width, height) {
    this.width = width;
    this.height = height;
    // Away from the equator, a degree of longitude is shorter than one of latitude.
    this.aspect ??= isGlobe ? Math.max(Math.cos((this.y * Math.PI) / 180), 0.1) : 1;
    const inner = (pixels) => Math.max(pixels - 2 * MAP_MARGIN, 1);
    this.scaleY = Math.min(inner(width) / (this.spanX * this.aspect), inner(height) / this.spanY);
    this.scaleX = this.scaleY * this.aspect;
    return this;
  }

  pixelX(x) {
    return this.width / 2 + (isGlobe ? wrapped(x - this.x) : x - this.x) * this.scaleX;
  }

  pixelY(y) {
    return this.height / 2 - (y - this.y) * this.scaleY;
  }

  shows(item) {
    const x = this.pixelX(mapX[item]);
    const y = this.pixelY(mapY[item]);
    return x >= 0 && x <= this.width && y >= 0 && y <= this.height;
  }

  centreOn(item) {
    this.x = mapX[item];
    this.y = mapY[item];
    this.aspect = null;
  }

  pan(dx, dy) {
    this.x -= dx / this.scaleX;
    this.y += dy / this.scaleY;
    this.zoom(1);
  }

  /**
   * Zoom about a point that is so many pixels from the centre. The spans become all that is then
   * in view, so that paper of another shape loses none of it.
   */
  zoom(factor, dx = 0, dy = 0) {
    this.x += (dx / this.scaleX) * (1 - 1 / factor);
    this.y -= (dy / this.scaleY) * (1 - 1 / factor);
    this.spanX = (this.width - 2 * MAP_MARGIN) / this.scaleX / factor;
    this.spanY = (this.height - 2 * MAP_MARGIN) / this.scaleY / factor;
  }
}
