<script setup lang="ts">
import type { Component } from 'vue'

/** With a `label` it shows only its icon. */
const { look = 'plain', type = 'button' } = defineProps<{
  look?: 'accent' | 'plain' | 'quiet'
  type?: 'button' | 'submit'
  icon?: Component
  label?: string
  small?: boolean
}>()

const looks = {
  accent: 'bg-accent text-white enabled:hover:brightness-110',
  plain: 'border bg-surface enabled:hover:bg-sunken',
  quiet: 'text-muted enabled:hover:bg-sunken enabled:hover:text-ink',
}
</script>

<template>
  <button
    :type
    :aria-label="label"
    :title="label"
    class="inline-flex shrink-0 items-center justify-center gap-1.5 rounded-full font-medium whitespace-nowrap transition enabled:active:scale-95 disabled:opacity-45"
    :class="[looks[look], small ? 'h-8 min-w-8 text-[13px]' : 'h-10 min-w-10 text-sm', !label && (small ? 'px-3' : 'px-4')]"
  >
    <component :is="icon" v-if="icon" :size="small ? 15 : 18" aria-hidden="true" />
    <slot />
  </button>
</template>
