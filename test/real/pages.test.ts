import { describe, test } from 'vitest';
import { lacksChromium } from '../support/browser.js';
import { restoreFromPages } from '../support/pages.js';
import { lacksRealK3s, realLab } from '../support/real-k3s.js';
import { useLab } from '../support/suite.js';

const WHAT = 'the restores of a real K3s from requorum ui';

describe.skipIf(lacksRealK3s(WHAT) || lacksChromium(WHAT))('a real K3s', { timeout: 15 * 60_000 }, () => {
  const world = useLab(realLab({ servers: 1 }));

  test('a namespace is brought back, and a restore is approved and undone', () => restoreFromPages(world));
});
