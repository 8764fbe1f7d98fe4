<script setup lang="ts">
defineOptions({ inheritAttrs: false })
defineProps<{ label: string }>()
const text = defineModel<string>({ required: true })
</script>

<template>
  <label class="block text-left">
    <span class="text-[13px] font-medium text-muted">{{ label }}</span>
    <input
      v-model="text"
      v-bind="$attrs"
      class="mt-1 h-11 w-full rounded-xl border bg-page px-3.5 text-base placeholder:text-muted"
    />
  </label>
</template>
