import { z } from 'zod';
import { DURATION } from './text.js';

export const httpUrl = z.url({ protocol: /^https?$/, error: 'must be an http:// or https:// URL' });

export const slug = z
  .string()
  .regex(/^[a-z][a-z0-9-]{0,62}$/, 'use lower-case letters, digits and dashes, beginning with a letter');

export const duration = z.string().regex(DURATION, 'must be a duration such as 36h or 30d');
