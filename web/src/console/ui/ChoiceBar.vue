<script setup lang="ts" generic="T extends string | number">
defineProps<{ choices: readonly T[]; name: (choice: T) => string }>()
const chosen = defineModel<T>({ required: true })
</script>

<template>
  <div class="inline-flex max-w-full shrink-0 overflow-x-auto rounded-full bg-sunken p-0.5">
    <button
      v-for="choice in choices"
      :key="choice"
      type="button"
      :aria-pressed="choice === chosen"
      class="h-7.5 rounded-full px-3 text-[13px] font-medium whitespace-nowrap text-muted -outline-offset-2 transition aria-pressed:bg-surface aria-pressed:text-ink aria-pressed:shadow-xs"
      @click="chosen = choice"
    >
      {{ name(choice) }}
    </button>
  </div>
</template>
