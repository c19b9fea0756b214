// Each layer's filters, and its feature maps for the image that is being shown.
import type { FloatTensor } from 'convlet';
import { drawTiles } from 'convlet/live';
import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import { titleOf } from '../learning/catalogue.js';
import { live, showLayer } from '../learning/live.js';
import { network } from '../learning/network.js';
import { useStore } from '../state/store.js';
import { Select } from './fields.js';
import { Pixels } from './pictures.js';
import { shapeText } from './wording.js';

const LARGEST_ZOOM = 22;

function Tiles({ tensor, label }: { tensor: FloatTensor; label: string }): JSX.Element {
  const image = useMemo(() => {
    const count = tensor.shape.at(-1)!;
    const columns = tensor.shape.length < 3 ? Math.ceil(Math.sqrt(count) * 6) : count <= 32 ? 16 : undefined;
    const { data, width, height } = drawTiles(tensor, { columns });
    return new ImageData(data, width, height);
  }, [tensor]);
  return <Pixels image={image} label={label} width={image.width * LARGEST_ZOOM} />;
}

export function LayerViews(): JSX.Element {
  const { frame, layer } = useStore(live);
  const layers = useStore(network, ({ summary }) => summary)?.layers ?? [];
  const titles = new Map(layers.map(({ name, type }, at) => [name, `${at + 1}. ${titleOf(type)}`]));
  return (
    <div class="stack insides">
      <div class="row fields">
        <Select<string | null>
          label="Look inside"
          value={layer}
          options={[[null, 'All layers'], ...titles]}
          onChange={showLayer}
        />
      </div>
      <p class="note">
        Filters are the patterns that a layer looks for; maps show where it finds them. Amber is positive, blue
        negative.
      </p>
      <ul class="stack" tabIndex={0} aria-label="Insides of the layers">
        {frame?.layers.map(({ name, filters, maps }) => (
          <li key={name}>
            <span class="note">
              <b>{titles.get(name)}</b> {maps && shapeText(maps.shape)}
            </span>
            {filters && <Tiles tensor={filters} label={`Filters of ${titles.get(name)}`} />}
            {maps && <Tiles tensor={maps} label={`Maps of ${titles.get(name)}`} />}
          </li>
        ))}
      </ul>
    </div>
  );
}
