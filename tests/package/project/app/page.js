// The entry for Next.js, which also imports it on the server to render it.
'use client';
import { useEffect } from 'react';
import { start } from '../src/bundled.js';

export default function Page() {
  useEffect(start, []);
  return null;
}
